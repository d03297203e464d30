"""What users type: protocols and hardware profiles, and the calibration stored beside a profile."""
