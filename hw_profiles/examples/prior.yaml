# A Prior ProScan with a focus drive, and a USB camera.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
name: Prior ProScan
camera:
  driver: opencv             # see opencv.yaml for its other keys
  index: 0
  width_px: 1280
  height_px: 960
stage:
  driver: prior
  port: COM3                 # on Linux, such as /dev/ttyUSB0
  baud: 9600                 # as last set with its BAUD command
  home_switch: true          # its limit switches
  speed_mm_s: 5              # the stage's top speed: what it does at SMS 100
  acceleration_mm_s2: 50
  speed_property: Speed-mm/s # in whole percentages of that
  position_reads_per_s: 0    # its manual advises against commands during a move, so the scan tiles
  z_while_moving: no         # one move waits for another
focus:                       # on the same controller, which cannot home it
  speed_mm_s: 0.2
  acceleration_mm_s2: 5
  step_um: 0.1               # its answer to RES,z
  working_distance_um: 150   # the objective's
