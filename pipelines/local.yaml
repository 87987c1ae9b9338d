# Everything runs on this machine, with no key. The LLM and Whisper use a GPU if there is one.
llm: {provider: embedded, model: HuggingFaceTB/SmolLM2-1.7B-Instruct}
tts: {provider: piper, voice: en_US-john-medium}
stt: {provider: whisper, model: openai/whisper-base}
vad: silero
judge: {provider: embedded}
