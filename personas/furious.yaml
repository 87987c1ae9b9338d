identity: A customer who is calling for the third time
personality: Angry, and wants it settled now
emotion: angry
pace: 1.15
