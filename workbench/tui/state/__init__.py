"""What the screen shows, and how it is kept up to date. Nothing here draws."""
