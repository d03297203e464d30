# A simulated research stage with a fast global-shutter camera.
# Its numbers are fixed, because every speed figure is measured on them.
name: sim-bench
camera: {driver: simulated, frames_per_s: 40}
stage:
  driver: simulated
  speed_mm_s: 7
  acceleration_mm_s2: 100
  speed_property: Speed-mm/s
  position_reads_per_s: 40
  z_while_moving: independent
focus: {speed_mm_s: 1, acceleration_mm_s2: 20, step_um: 0.05, working_distance_um: 150}
bench:
  z_toward_slide: increasing
  z_retracted_um: -400
  z_approach_limit_um: 90
  z_limit_um: 400
  ask_for_oil: false
calibration:                 # slightly off, as a measured one is
  um_per_px: 0.1003
  rotation_deg: 0.64
  exposure_ms: 0.2
  xy_backlash_um: 0.9
  z_backlash_um: 0.27
  xy_settle_ms: 50
  z_settle_ms: 20
  latency_ms: 24
simulator:                   # the rig's true values; only the simulator reads them
  camera:
    width_px: 1920
    height_px: 1200
    um_per_px: 0.1
    rotation_deg: 0.7
    mirrored: false
    snap_ms: 30
    frames_per_s: 40
    well_lit_exposure_ms: 0.2
    latency_ms: 25
    latency_jitter_ms: 3
  xy: {speed_mm_s: 7, acceleration_mm_s2: 100, settle_ms: 50, backlash_um: 1, repeatability_um: 0.7}
  z: {speed_mm_s: 1, acceleration_mm_s2: 20, settle_ms: 20, backlash_um: 0.3, step_um: 0.05}
  command_ms: 2
  working_distance_um: 150
