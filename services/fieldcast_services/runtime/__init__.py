"""The two ways to run the handlers: in one process, or as services on Kafka."""
