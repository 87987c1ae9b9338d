identity: A customer who dislikes the telephone
personality: Unsure, and thinks aloud
pace: 0.9
disfluency: {fillers: 0.7, restarts: 0.4, corrections: 0.4, number_pauses: 0.6}
