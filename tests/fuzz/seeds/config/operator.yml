version: 1
max_mode: scratch
memory: 1.5G
cpus: 0.5
user: "1000:1000"
allowed_images: ['localhost/*']
mounts: [{source: /opt, target: /opt}]
