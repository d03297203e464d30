"""From the slide to a camera frame."""
