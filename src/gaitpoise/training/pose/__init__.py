"""OR-POSE: adapting pose estimation to occluded footage without labels."""
