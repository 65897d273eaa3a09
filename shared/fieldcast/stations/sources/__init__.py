"""Where readings come from. Each source turns its cursors into deliveries of what is new."""
