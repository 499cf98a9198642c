from search_o1.cli.main import main

if __name__ == "__main__":  # a process pool's children import this module too
    main()
