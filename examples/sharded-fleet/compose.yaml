# memcached has no login by default, so the ports are published on the loopback address only.
name: ringway-sharded-fleet

x-box: &box
  image: ${MEMCACHED_IMAGE:-memcached:1.6-alpine}
  command: ["-m", "64"]

services:
  box1:
    <<: *box
    ports: ["127.0.0.1:11311:11211"]
  box2:
    <<: *box
    ports: ["127.0.0.1:11312:11211"]
  box3:
    <<: *box
    ports: ["127.0.0.1:11313:11211"]
  # Started only by name: docker compose up --detach box4
  box4:
    <<: *box
    ports: ["127.0.0.1:11314:11211"]
    profiles: [spare]
