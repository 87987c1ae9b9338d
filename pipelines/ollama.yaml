# The caller and the judges think with a model served by Ollama: run `ollama pull llama3.2` first.
llm: {provider: openai, model: llama3.2, base_url: "http://127.0.0.1:11434/v1"}
tts: {provider: piper, voice: en_US-john-medium}
stt: {provider: whisper, model: openai/whisper-base}
vad: silero
# Ollama cuts a request to its own context length, 4096 by default. Raise both together.
judge: {provider: openai, model: llama3.2, base_url: "http://127.0.0.1:11434/v1", context_tokens: 4096}
