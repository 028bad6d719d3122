"""What comes in and goes out: recordings, annotations, PMT messages, ZMQ sockets and tables."""
