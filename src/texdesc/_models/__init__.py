"""What is built from training images, and kept in a file."""
