# A G-code stage on GRBL 1.1, grblHAL or FluidNC, and a USB camera.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
name: GRBL stage
camera:
  driver: opencv             # see opencv.yaml for its other keys
  index: 0
  width_px: 1280
  height_px: 960
  frames_per_s: 15           # lets the scan sweep
  rolling_shutter_ms: 30
stage:
  driver: grbl
  port: COM3                 # on Linux, such as /dev/ttyUSB0
  baud: 115200
  home_switch: true          # and $22=1. With no switches, calibrate again after each power-on
  speed_mm_s: 5              # no more than $110 and $111, divided by 60
  acceleration_mm_s2: 50     # as $120 and $121
  speed_property: Speed-mm/s
  position_reads_per_s: 5    # as often as GRBL's makers advise
  z_while_moving: carried    # focus can move with the stage, but only as part of the same move
focus:                       # on the same board
  home_switch: true          # $H homes all axes: Z's switch must lie away from the slide
  speed_mm_s: 0.2            # no more than $112, divided by 60
  acceleration_mm_s2: 5      # as $122
  step_um: 0.1               # 1000 divided by $102
  working_distance_um: 150   # the objective's
