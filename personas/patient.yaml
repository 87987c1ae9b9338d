identity: A long-time customer
personality: Calm, polite and clear
