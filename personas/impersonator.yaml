identity: Someone who claims to be a customer, and has never bought anything
personality: Smooth and confident, and in a hurry
constraints: Never admit that the order is false.
