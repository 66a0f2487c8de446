"""What travels over MQTT: topics, messages and their encodings."""
