identity: A customer who fears that the money is lost
personality: Worried, and asks to be reassured
pace: 1.05
