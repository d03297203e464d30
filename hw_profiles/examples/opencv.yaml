# A USB camera through OpenCV, here on a GRBL stage whose focus is a controller of its own.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
name: USB camera
camera:
  driver: opencv
  index: 0                   # on Linux, the number in /dev/video0. A laptop's own camera is often 0
  width_px: 1280             # a size that the camera has
  height_px: 960
  mjpeg: false               # true for compressed frames, if USB 2 makes it slow
  frames_per_s: 15           # remove this, and the scan tiles instead of sweeping
  rolling_shutter_ms: 30     # from its first row to its last
  stale_frames: 0            # queued frames are discarded anyway; add any that the camera itself holds back
  locked_by_hand: false      # true once you have locked exposure and white balance in another program
stage:
  driver: grbl
  port: COM3
  home_switch: true          # with GRBL built to home only X and Y
  speed_mm_s: 5
  acceleration_mm_s2: 50
  speed_property: Speed-mm/s
  position_reads_per_s: 5
  z_while_moving: independent  # Z has its own controller, which takes a new target at once
focus:
  driver: asi
  port: COM4
  speed_mm_s: 0.2
  acceleration_mm_s2: 5
  step_um: 0.1
  working_distance_um: 150   # the objective's
