# Gait3D's rule: one gallery, and probes whose subject is not in it are left out.
name: open
