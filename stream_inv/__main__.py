from stream_inv.cli.main import main

if __name__ == "__main__":
    main()
