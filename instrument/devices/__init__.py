"""The microscope as the scan sees it: every device in one pymmcore-plus core."""
