- insert:
    - id: ihow-memory
      name: dsh-ihow-memory
