ALPHAS = (0.05, 0.3, 2.0)
NOISE_SCALES = (0.1, 0.25, 0.5, 1, 2)
def train_on_encoder(*a): pass
