# A microscope that Micro-Manager already drives, with a colour CCD that gives its raw Bayer pattern.
# Copy this file, put in your own values, then run `smearscan doctor` and `smearscan calibrate` on it.
name: Micro-Manager with a CCD
micro_manager:
  config: micro-manager-ccd.cfg   # the one that Micro-Manager's Hardware Configuration Wizard saved
  # adapters: C:\Program Files\Micro-Manager-2.0
camera:
  driver: micro-manager
  device: Camera             # its label in the .cfg
  bayer: rggb                # the sensor's top left 2×2. If red cells look blue, try bggr
  bit_depth: 12              # in 16-bit pixels
  # A CCD reads out too slowly to sweep with, so frames_per_s is left out and the scan tiles.
stage:
  driver: micro-manager
  device: XY
  speed_mm_s: 7
  acceleration_mm_s2: 100
focus:
  device: Z
  speed_mm_s: 1
  acceleration_mm_s2: 20
  step_um: 0.05
  working_distance_um: 130   # the objective's
lamp:
  device: Lamp               # a shutter; remove this section if the lamp is switched by hand
