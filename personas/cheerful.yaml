identity: A customer who enjoys a chat
personality: Warm and upbeat
emotion: happy
