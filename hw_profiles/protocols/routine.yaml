# Every key of a protocol. Only `hardware` is required, and the rest show their defaults.
# Relative paths start at this file's folder.
name: Routine differential
hardware: sim-bench          # sim-bench, sim-budget, sim-turret, or the path of your own profile
count: 100                   # leukocytes, 1 to 10000
search: auto                 # auto | tile | sweep | survey; auto is the fastest that the rig allows
area: auto                   # auto finds the monolayer; or {x_mm: [45, 49], y_mm: [5, 20]}
method: network              # network | gram-schmidt | ict | the folder of a trained model
leukocytes_only: false       # true leaves out red cells and platelets
max_minutes: 20
simulation:                  # simulated profiles only
  seed: 1
  leukocytes_per_mm2: 10     # in the monolayer; 0 is a film with none
  mix: {neutrophil: 60, lymphocyte: 30, monocyte: 6, eosinophil: 3, basophil: 1}
  film_offset_mm: 0          # the film lies this much further along X
  reversed: false            # the slide was put in end for end
  blank: false               # a slide with no film
  clock: computing           # computing | hardware | real
  # tilt_um_per_mm: 10       # otherwise the seed chooses, from 0.5 to 3
  # cells: my-cells          # real images, <label>/*.jpg at 0.1 um/px, in place of drawn cells
  # mosaic: {image: film.jpg, um_per_px: 0.21}    # or a real film as the whole slide
  # faults: [{kind: camera_dead, at_s: 20}]       # add for_s to say how long one lasts
