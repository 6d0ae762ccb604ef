"""From recordings to model-labelled movement: phones, gestures, and the teacher."""
