identity: A customer who has just woken up
personality: Says as little as possible
emotion: tired
mumbling: 0.6
