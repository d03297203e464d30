# The drivers with no hardware: GRBL's emulator and an emulated USB camera, on a simulated slide.
# For another firmware, take `stage` and `focus` from its example and set `port: simulated`.
name: Emulated GRBL stage
camera: {driver: opencv, index: simulated, rolling_shutter_ms: 30}
stage:
  driver: grbl
  port: simulated
  home_switch: true
  speed_mm_s: 5
  acceleration_mm_s2: 50
  speed_property: Speed-mm/s
  position_reads_per_s: 5
  z_while_moving: carried
focus: {home_switch: true, speed_mm_s: 0.2, acceleration_mm_s2: 5, step_um: 0.1, working_distance_um: 150}
bench:
  z_toward_slide: increasing
  z_retracted_um: -400
  z_approach_limit_um: 90
  z_limit_um: 400
  z_home_um: -2000
  ask_for_oil: false
calibration:
  um_per_px: 0.1003
  rotation_deg: 1.05
  exposure_ms: 1
  xy_backlash_um: 4.8
  z_backlash_um: 0.95
  xy_settle_ms: 100
  z_settle_ms: 50
  latency_ms: 48
simulator:                   # the rig's true values; only the simulator reads them
  camera:
    width_px: 1024
    height_px: 768
    rotation_deg: 1
    frames_per_s: 15
    well_lit_exposure_ms: 1
    latency_ms: 50
    rolling_shutter_ms: 30
  xy: {speed_mm_s: 5, acceleration_mm_s2: 50, settle_ms: 100, backlash_um: 5, repeatability_um: 1}
  z: {speed_mm_s: 0.2, acceleration_mm_s2: 5, settle_ms: 50, backlash_um: 1, step_um: 0.05}
  command_ms: 1
