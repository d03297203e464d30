# A simulated G-code stage with a rolling-shutter USB camera.
# Its numbers are fixed, because every speed figure is measured on them.
name: sim-budget
camera: {driver: simulated, frames_per_s: 15, stale_frames: 1, rolling_shutter_ms: 30}
stage:
  driver: simulated
  speed_mm_s: 5
  acceleration_mm_s2: 50
  speed_property: Speed-mm/s
  position_reads_per_s: 5
  z_while_moving: carried
focus: {speed_mm_s: 0.2, acceleration_mm_s2: 5, step_um: 0.1, working_distance_um: 150}
bench:
  z_toward_slide: increasing
  z_retracted_um: -400
  z_approach_limit_um: 90
  z_limit_um: 400
  ask_for_oil: false
calibration:                 # slightly off, as a measured one is
  um_per_px: 0.0996
  rotation_deg: 2.1
  mirrored: true
  exposure_ms: 1
  xy_backlash_um: 14.2
  z_backlash_um: 1.42
  xy_settle_ms: 150
  z_settle_ms: 70
  latency_ms: 67
simulator:                   # the rig's true values; only the simulator reads them
  camera:
    width_px: 1024
    height_px: 768
    um_per_px: 0.1
    rotation_deg: 2
    mirrored: true
    snap_ms: 100
    frames_per_s: 15
    well_lit_exposure_ms: 1
    latency_ms: 70
    latency_jitter_ms: 10
    stale_frame_after_move: true
    rolling_shutter_ms: 30
    flicker: 0.02
  xy: {speed_mm_s: 5, acceleration_mm_s2: 50, settle_ms: 150, backlash_um: 15, repeatability_um: 2}
  z: {speed_mm_s: 0.2, acceleration_mm_s2: 5, settle_ms: 70, backlash_um: 1.5, step_um: 0.1}
  command_ms: 5
  queues_moves: true
  readbacks_per_s: 5
  working_distance_um: 150
