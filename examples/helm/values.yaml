image: example.com/widget-operator:1.0.0
replicas: 1
