"""What the name of a structure means: its organ, its side and its name in AAPM TG-263."""
