#!/bin/sh
# Answers HTTP with the name of the node that it runs on.
echo "$NODE_NAME" >/tmp/index.html
exec httpd -f -p 8080 -h /tmp
