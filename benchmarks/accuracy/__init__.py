"""The tables and charts of accuracy in the manual."""
