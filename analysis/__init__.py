"""Pure functions on images and records. Nothing here touches hardware."""
