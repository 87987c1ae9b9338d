identity: A commuter whose train is about to leave
personality: Brisk, and skips the pleasantries
pace: 1.4
disfluency: {restarts: 0.3, corrections: 0.3}
