"""POISE: training the whole-body mask on footage without labels."""
