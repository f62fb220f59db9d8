def note(text):
    with open("trace.txt", "a") as file:
        print(text, file=file)
