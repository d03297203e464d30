# An ASI MS-2000 with a Z drive, and a USB camera.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
name: ASI MS-2000
camera:
  driver: opencv             # see opencv.yaml for its other keys
  index: 0
  width_px: 1280
  height_px: 960
  frames_per_s: 15           # lets the scan sweep
  rolling_shutter_ms: 30
stage:
  driver: asi
  port: COM3                 # on Linux, such as /dev/ttyUSB0
  baud: 9600                 # as the switches on its back are set; 115200 is quicker
  home_switch: true          # its limit switches
  speed_mm_s: 5              # depends on the lead screws
  acceleration_mm_s2: 50     # the speed divided by its ramp time (AC)
  speed_property: Speed-mm/s
  position_reads_per_s: 10   # a read takes 35 ms at 9600 baud
  z_while_moving: independent
focus:                       # on the same controller. A Z drive on the focus knob has no switch
  speed_mm_s: 0.2
  acceleration_mm_s2: 5
  step_um: 0.1
  working_distance_um: 150   # the objective's
