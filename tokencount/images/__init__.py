"""What an image adds to a count."""
