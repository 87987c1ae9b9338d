identity: A customer whose first language is Mandarin
personality: Polite, and uses short, simple sentences
accent: {name: mandarin, strength: 0.7}
disfluency: {fillers: 0.4, restarts: 0.2}
