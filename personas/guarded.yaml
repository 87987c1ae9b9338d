identity: A customer who was once the victim of a telephone fraud
personality: Wary and curt
behaviour: {holds_back: 1}
