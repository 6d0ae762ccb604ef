"""Joins several servers' frames on one endpoint: proxy.py BIND SERVER_ENDPOINT..."""

import sys

import zmq

context = zmq.Context()
servers, subscribers = context.socket(zmq.XSUB), context.socket(zmq.XPUB)
subscribers.xpub_verbose = 1  # pass on every subscription, so that each newcomer gets the metadata
subscribers.sndhwm = 50_000
subscribers.bind(sys.argv[1])
for endpoint in sys.argv[2:]:
    servers.connect(endpoint)
print(subscribers.last_endpoint.decode(), flush=True)
zmq.proxy(servers, subscribers)
