# Makes a CRD's conversion webhook follow its Service when an overlay renames it.
nameReference:
  - kind: Service
    fieldSpecs:
      - kind: CustomResourceDefinition
        path: spec/conversion/webhook/clientConfig/service/name
