"""Models that read a call and give an opinion on it. Turning opinions into checks is the job of `scoring`."""
