"""A query, and the score that transformers gives each sentence. test_against_pytorch.py checks the scores."""

QUERY = "How do I make my program run faster?"
SCORES = {
    "Profile it first, then tune the hottest loop.": 0.344176,
    "How can I speed up my code?": 0.765417,
    "The café's crème brûlée costs €7.50!": -0.032670,
    "程序太慢了 😀": 0.075686,
    "": 0.071672,
    "faster " * 300: 0.239877,
}


def printed_scores(output):
    return [float(line.split()[0]) for line in output.splitlines()]
