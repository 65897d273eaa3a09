"""The one reader of tables as people save them: files to cells, and cells to numbers and times."""
