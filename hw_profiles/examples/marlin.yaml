# A stage on a 3D printer's board with Marlin 2, and a USB camera.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
name: Marlin stage
camera:
  driver: opencv             # see opencv.yaml for its other keys
  index: 0
  width_px: 1280
  height_px: 960
stage:
  driver: marlin
  port: COM3                 # on Linux, such as /dev/ttyACM0
  baud: 115200               # BAUDRATE in its build, which is often 250000
  home_switch: true          # with no endstops, calibrate again after each power-on
  speed_mm_s: 5              # no more than M203 allows
  acceleration_mm_s2: 50     # as M201 and M204
  speed_property: Speed-mm/s
  position_reads_per_s: 0    # Marlin reports only where it plans to be, so the scan tiles
  z_while_moving: carried    # focus can move with the stage, but only as part of the same move
focus:                       # on the same board
  home_switch: false         # true only if Z's endstop lies away from the slide; a printer's does not
  speed_mm_s: 0.2
  acceleration_mm_s2: 5
  step_um: 0.1               # 1000 divided by Z's steps per mm (M92)
  working_distance_um: 150   # the objective's
