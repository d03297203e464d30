# An OpenFlexure microscope (not the Delta) with a Sangaboard on firmware v1, and a USB camera.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
# It has no switches, so calibrate again after each power-on.
name: OpenFlexure
camera:
  driver: opencv             # see opencv.yaml for its other keys
  index: 0
  width_px: 1280
  height_px: 960
stage:
  driver: sangaboard
  port: COM3                 # on Linux, such as /dev/ttyACM0
  um_per_step: 0.08          # measure yours against a stage micrometer
  speed_mm_s: 0.08           # 1,000 steps a second, unless its step time was changed
  acceleration_mm_s2: 50     # it starts at full speed
  x_mm: [41, 53]             # 12 mm of travel: clip the slide with its monolayer under the objective
  y_mm: [6, 18]
  # It has one speed, and a new move ends the one under way, so the scan tiles.
focus:                       # on the same board
  um_per_step: 0.05
  speed_mm_s: 0.05
  acceleration_mm_s2: 50
  step_um: 0.05
  working_distance_um: 150   # the objective's
