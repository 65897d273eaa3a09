"""Quality control. Every check looks only backwards, and a bounded way."""
